import type { ComponentProps } from "preact";
import { announce } from "./Copy";
import { Icon } from "./Icon";
import { Popover } from "./Popover";

export type ExportAction = readonly [
  text: string,
  icon: ComponentProps<typeof Icon>["name"],
  act: () => Promise<unknown>,
];

/** A menu of copy and download actions. An action that fails says why. */
export function ExportButton({ actions }: { actions: readonly ExportAction[] }) {
  const button = (
    <>
      <Icon name="download" /> <span class="button-label">Export</span>
    </>
  );
  return (
    <Popover label="Export" button={button}>
      {(close) =>
        actions.map(([text, icon, act]) => (
          <button
            key={text}
            type="button"
            class="menu-item"
            onClick={() => {
              close();
              act().catch((error: Error) => announce(error.message));
            }}
          >
            <Icon name={icon} /> {text}
          </button>
        ))
      }
    </Popover>
  );
}
