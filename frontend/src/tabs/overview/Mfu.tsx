import { transport } from "../../api/transport";
import type { MfuBasis, ProfileInfo } from "../../api/types";
import { useView } from "../../api/useView";
import { Card, StatTile } from "../../components/Card";
import { Loaded } from "../../components/States";
import { type Figure, givenFigures, givenKey, parseFigure } from "../../state/figures";
import { useUrlState } from "../../state/url";
import type { SectionProps } from "./section";
import "./mfu.css";

const useMfu = ({ overview, profile }: SectionProps) =>
  useView("mfu", overview.typical && givenFigures(profile));

export function MfuTile(props: SectionProps) {
  const { mfu, mfu_basis: basis } = useMfu(props).data ?? {};
  if (!basis) return null;
  return (
    <StatTile
      label="MFU"
      value={mfu}
      kind="share"
      note={`${basis.flops_given ? "given" : "counted"} FLOPs, ${basis.precision ?? "given"} peak`}
      help={basis.headline}
    />
  );
}

interface FieldProps {
  figure: Figure;
  label: string;
  example: string;
  profile: ProfileInfo;
  basis: MfuBasis;
}

function Field({ figure, label, example, profile, basis }: FieldProps) {
  const [text, setText] = useUrlState(givenKey(figure, profile));
  const isWrong = !!text && parseFigure(figure, text) === undefined;
  return (
    <label class={basis.needs.includes(figure) ? "mfu-field needed" : "mfu-field"}>
      <span>{label}</span>
      <span class="search-box">
        <input
          aria-label={label}
          aria-invalid={isWrong}
          placeholder={`e.g. ${example}`}
          key={text}
          defaultValue={text}
          onChange={(event) => setText(event.currentTarget.value.trim())}
        />
      </span>
      {isWrong && <span role="alert">Not used. Give a number such as {example}.</span>}
    </label>
  );
}

export function Mfu(props: SectionProps) {
  return (
    <Loaded from={useMfu(props)} optional>
      {({ mfu_basis: basis }) =>
        basis && (
          <Card title="Model FLOPs utilization" note="FLOPs over time and the device's peak">
            <div class="mfu">
              <div class="grow">
                <p>{basis.headline}</p>
                <p class="muted">{basis.notes.join(" ")}</p>
              </div>
              {!transport.frozen && (
                <>
                  <Field
                    figure="model_flops"
                    label="Model FLOPs per step and device"
                    example="4.2e13"
                    profile={props.profile}
                    basis={basis}
                  />
                  <Field
                    figure="peak_tflops"
                    label="Peak in TFLOP/s"
                    example="312"
                    profile={props.profile}
                    basis={basis}
                  />
                </>
              )}
            </div>
          </Card>
        )
      }
    </Loaded>
  );
}
