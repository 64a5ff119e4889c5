// The model's FLOPs and the device's peak, as the reader gave them. Like a step mark, they belong
// to a profile and the other ranks of its job. The URL keeps them as `<figure>.<id>`.
import { transport } from "../api/transport";
import type { ProfileInfo } from "../api/types";
import { owner } from "./marks";
import { urlState } from "./url";

/** The values that the server takes. */
const RANGES = { model_flops: [1, 1e24], peak_tflops: [1e-6, 1e9] } as const;
export type Figure = keyof typeof RANGES;

export function parseFigure(figure: Figure, text: string | undefined): number | undefined {
  const [value, [least, most]] = [Number(text), RANGES[figure]];
  return value >= least && value <= most ? value : undefined;
}

/** A prefill has other FLOPs than a decode, so each chosen class of steps keeps its own. */
export function givenKey(figure: Figure, info: ProfileInfo, ofChosenClass = true): string {
  const stepClass = ofChosenClass && figure === "model_flops" && urlState.value.step_class;
  return [figure, owner(info), stepClass].filter(Boolean).join(".");
}

export function givenFigures(info: ProfileInfo | undefined, ofChosenClass = true) {
  const given = (figure: Figure) =>
    info && !transport.frozen
      ? parseFigure(figure, urlState.value[givenKey(figure, info, ofChosenClass)])
      : undefined;
  return { model_flops: given("model_flops"), peak_tflops: given("peak_tflops") };
}
