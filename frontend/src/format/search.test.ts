import { expect, test } from "vitest";
import { matcher, rowText } from "./search";
import cases from "./shared-cases.json";

test.each(cases.searches as [string, object, boolean][])("%s in %j: %s", (search, row, found) => {
  expect(matcher(search)(rowText(row))).toBe(found);
});
