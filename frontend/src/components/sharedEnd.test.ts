import { expect, test } from "vitest";
import { sharedEnd } from "./sharedEnd";

test("only the whole words that most long names end in are set apart", () => {
  const name = "sweep/seed21/tensorboard/profiles";
  const names = [name, name.replace("21", "1"), name.replace("21", "31")];
  const odd = "a long name that ends in another way";
  expect(sharedEnd(name, [...names, "short", odd])).toBe("/tensorboard/profiles");
  expect(sharedEnd(odd, [...names, odd])).toBe("");
  expect(sharedEnd(name, [name, name, odd])).toBe("");
  expect(sharedEnd(name, [name])).toBe("");
  expect(sharedEnd("short", names)).toBe("");
});
