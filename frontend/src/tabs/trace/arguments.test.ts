import { expect, test } from "vitest";
import { roundArgument } from "./arguments";

test.each([
  ["blocks per SM", "0.9696969985961914", "0.970"],
  ["memory bandwidth (GB/s)", "1234.56789", "1,235"],
  ["warps per SM", "4.0", "4.0"],
  ["bytes", "3145728", "3.00 MiB"],
  ["External id", "9007199254740993", "9007199254740993"],
  ["version", "2.13.0001", "2.13.0001"],
  ["Concrete Inputs", '["0.99990000000000001", "1.0000000000000001e-05"]', '["0.9999", "0.00001"]'],
  ["files", '["rank0.1798196568707698107.pt"]', '["rank0.1798196568707698107.pt"]'],
])("%s: %s reads %s", (name, value, expected) => {
  expect(roundArgument(name, value)).toBe(expected);
});
