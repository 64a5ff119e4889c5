import { expect, test } from "vitest";
import { parseChange, textOf } from "./changes";

test.each([
  ["kernel:f<a=1, b>(int)=0.25", "kernel:f<a=1, b>(int)", 0.25],
  ["host=0@3", "host@3", 0],
  ["no-syncs", "no-syncs", undefined],
])("%s is read and written again", (text, key, factor) => {
  expect(parseChange(text)).toMatchObject({ key, factor });
  expect(textOf(parseChange(text))).toBe(text);
});
