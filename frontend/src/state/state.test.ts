import { expect, test } from "vitest";
import type { ProfileInfo } from "../api/types";
import { closest, invalidatesAnswers, profileList } from "./profiles";
import { changed, tabChanges } from "./url";

const info = (id: string, fields: Partial<ProfileInfo> = {}) =>
  ({ id, run: "run", worker: "w0", span: 1, size_bytes: 1, error: null, ...fields }) as ProfileInfo;

test("a link clears its own tab's state and no other", () => {
  const state = { profile: "p", "kernel.search": "gemm", "operator.sort": "calls" };
  expect(changed(state, tabChanges(state, "kernel", { open: "add" }))).toEqual({
    profile: "p",
    tab: "kernel",
    "kernel.open": "add",
    "operator.sort": "calls",
  });
});

test("a run opens on its newest recording at the same rank, unless that cannot be read", () => {
  const from = info("old", { run: "other", worker: "w1", rank: 1 });
  const rows = [
    info("a", { rank: 0 }),
    info("b", { rank: 0, span: 2 }),
    info("c", { worker: "w1", rank: 1 }),
  ];
  const last = info("d", { worker: "w1", rank: 1, span: 2 });
  profileList.value = { rows, newest: ["b"], version: "", scanning: false, warnings: [] };
  expect(closest([...rows, last])?.id).toBe("b");
  expect(closest([...rows, last], from)?.id).toBe("d");
  expect(closest([...rows, { ...last, error: "bad" }], from)?.id).toBe("b");
  expect(closest([rows[2] as ProfileInfo, last], rows[0])?.id).toBe("c");
});

test("answers are fetched again when a file changes or mends, not when one fails", () => {
  const list = (fields: Partial<ProfileInfo> = {}, version = "1") => ({
    rows: [info("a", fields)],
    version,
  });
  expect(invalidatesAnswers(list(), list())).toBe(false);
  expect(invalidatesAnswers(list(), list({ error: "bad" }))).toBe(false);
  expect(invalidatesAnswers(list({ error: "bad" }), list())).toBe(true);
  expect(invalidatesAnswers(list(), list({ size_bytes: 2 }))).toBe(true);
  expect(invalidatesAnswers(list(), list({}, "2"))).toBe(true);
});
