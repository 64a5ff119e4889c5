import type { ComponentChildren } from "preact";
import { fetchView } from "../../api/client";
import type { Query } from "../../api/transport";
import type { Absence, Flame, StackParameters } from "../../api/types";
import { useView, withPageState } from "../../api/useView";
import { announce, CopyButton, copyText } from "../../components/Copy";
import { download, fileStem } from "../../components/download";
import { ExportButton } from "../../components/ExportButton";
import { Note } from "../../components/Note";
import { SearchBox } from "../../components/SearchBox";
import { Segmented } from "../../components/Segmented";
import { Absent, Loaded } from "../../components/States";
import { TabLink } from "../../components/TabLink";
import { EventLink } from "../../components/TraceLink";
import { formatPercent, formatTime } from "../../format/numbers";
import { offersView } from "../../state/offer";
import { navigate, useUrlChoice, useUrlState } from "../../state/url";
import { FlameGraph } from "./FlameGraph";
import type { Role } from "./flameLayout";

const STACK_KINDS = ["modules", "operators", "python"] as const;
const DIRECTIONS = ["top-down", "bottom-up"] as const;
const LABELS = {
  modules: "Modules",
  operators: "Operators",
  python: "Python",
  device: "Device time",
  host: "Host time",
  functions: "Function time",
  "top-down": "Top-down",
  "bottom-up": "Bottom-up",
};
const ROLE_LABELS: Partial<Record<Role, string>> = {
  module: "Module",
  backward: "Backward",
  user_code: "Python",
  library: "torch and built-ins",
  operator: "Operator",
  runtime: "Runtime call",
  device: "Device work",
};

function ExportStacks(choice: StackParameters) {
  const { over, weight } = choice;
  const save = async (text: string) =>
    download(new Blob([text]), `${fileStem(`${over} ${weight}`)}.folded`);
  const run = async (act: (text: string) => Promise<void>) => {
    const stacks = await fetchView("stacks", withPageState("stacks", choice));
    await act(stacks.text);
    const folded = stacks.warnings.find(({ code }) => code === "stacks-folded");
    if (folded) announce(folded.message);
  };
  const actions = [
    ["Copy folded stacks", "copy", () => run(copyText)],
    ["Download folded stacks", "download", () => run(save)],
  ] as const;
  return <ExportButton actions={actions} />;
}

function Zoomed({ flame: { trail, names, roles, whole_ns } }: { flame: Flame }) {
  const box = trail.at(-1);
  if (!box) return <span class="muted">Click a box to zoom into it.</span>;
  const name = names[box.name] ?? "";
  return (
    <>
      <code class="ellipsis">{name}</code>
      <CopyButton text={name} label="Copy name" iconOnly />
      <span class="inline-stat">
        <strong>{formatTime(box.total_ns)}</strong>{" "}
        <span class="muted">({formatPercent(box.total_ns / whole_ns)})</span>
      </span>
      {box.event !== null && <EventLink event={box.event}>Show in trace</EventLink>}
      {roles[box.name] === "operator" && (
        <TabLink tab="operator" state={{ open: name }}>
          Open operator
        </TabLink>
      )}
    </>
  );
}

function Footer({ flame }: { flame: Flame }) {
  const { found_ns, whole_ns, roles } = flame;
  const folded = flame.boxes.reduce((sum, box) => sum + box.folded_ns, flame.folded_ns);
  return (
    <div class="table-footer flame-footer">
      {Object.entries(ROLE_LABELS)
        .filter(([role]) => roles.includes(role as Role))
        .map(([role, label]) => (
          <span key={role}>
            <span class={`flame-box ${role}`} /> {label}
          </span>
        ))}
      {folded > 0 && (
        <span>
          <span class="flame-box folded" /> Too small to draw: {formatTime(folded)}
        </span>
      )}
      <span class="grow" />
      <strong role="status">
        {found_ns !== null &&
          (found_ns
            ? `Found in ${formatTime(found_ns)}, ${formatPercent(found_ns / whole_ns)} of all`
            : "Nothing found")}
      </strong>
    </div>
  );
}

interface Props {
  toolbar: ComponentChildren;
  noModules: Absence | null;
}

export function FlamePanel({ toolbar, noModules }: Props) {
  const overs = STACK_KINDS.filter((over) => over !== "modules" || !noModules);
  const [asked] = useUrlChoice("module.over", overs);
  const [askedWeight] = useUrlState("module.weight");
  const [direction] = useUrlChoice("module.direction", DIRECTIONS);
  const merge_numbered = useUrlState("module.numbered")[0] !== "apart";
  const [zoom, setZoom] = useUrlState("module.zoom");
  const [find, setFind] = useUrlState("module.find", "", "replace");

  // The URL may ask for what this profile lacks, so first learn what it has.
  const outline = useView("flame", { over: overs[0], merge_numbered: true });
  const has = outline.data;
  const over = has?.overs.includes(asked) ? asked : overs[0];
  const weight = has?.weights.find((each) => each === askedWeight);
  const chosen = useView(
    "flame",
    has && !has.absent
      ? {
          over,
          weight,
          merge_numbered,
          direction: direction === "bottom-up" ? direction : undefined,
          zoom: zoom || undefined,
          find: find || undefined,
        }
      : null,
  );
  // A large report holds only some of the graphs.
  const offers = (change: Query) =>
    offersView("flame", { over, weight, merge_numbered, direction, ...change });
  const offered = <T extends keyof typeof LABELS>(key: string, values: readonly T[]) =>
    values
      .filter((value) => offers({ [key]: value }))
      .map((value) => ({ value, label: LABELS[value] }));
  const set = (key: string) => (value: string) =>
    navigate({ [`module.${key}`]: value, ...(key !== "weight" && { "module.zoom": null }) });

  if (noModules && has?.absent) return <Absent absence={noModules} />;
  return (
    <div class="table grow">
      <div class="table-toolbar row flame-toolbar">
        {toolbar}
        {has?.over && has.weight && (
          <>
            <Segmented
              label="Stacks of"
              options={offered(
                "over",
                overs.filter((each) => has.overs.includes(each)),
              )}
              value={over ?? has.over}
              onChange={set("over")}
            />
            <Segmented
              label="Width"
              options={offered("weight", has.weights)}
              value={weight ?? has.weight}
              onChange={set("weight")}
            />
            <Segmented
              label="Direction"
              options={offered("direction", DIRECTIONS)}
              value={direction}
              onChange={set("direction")}
            />
            <span class="grow" />
            <SearchBox label="Search" value={find} onChange={setFind} />
            <ExportStacks
              over={over ?? has.over}
              weight={weight ?? has.weight}
              merge_numbered={merge_numbered}
            />
          </>
        )}
      </div>
      <Loaded from={has && !has.absent ? chosen : outline}>
        {(flame) => (
          <>
            {noModules && (
              <Note
                {...noModules}
                reason={`This graph shows ${flame.over === "python" ? "Python frames" : "operators"}, not modules. ${noModules.reason}`}
              />
            )}
            <div class="row flame-zoomed">
              <Zoomed flame={flame} />
              <span class="grow" />
              {!noModules &&
                flame.over !== "operators" &&
                offers({ merge_numbered: !merge_numbered }) && (
                  <label class="row inline-stat">
                    <input
                      type="checkbox"
                      checked={merge_numbered}
                      onChange={() => set("numbered")(merge_numbered ? "apart" : "")}
                    />
                    Merge numbered modules
                  </label>
                )}
            </div>
            <FlameGraph flame={flame} find={find} onZoom={setZoom} />
            <Footer flame={flame} />
          </>
        )}
      </Loaded>
    </div>
  );
}
