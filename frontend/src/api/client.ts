import { signal } from "@preact/signals";
import { type Query, requestPath, transport } from "./transport";
import type { Failure, Loading, Page, Views } from "./types";

export type ViewName = keyof Views;

export interface TableQuery {
  sort?: string;
  order?: "asc" | "desc";
  search?: string;
  offset?: number;
  limit?: number;
}

type Result<Name extends ViewName> = Views[Name]["result"];
type IfTable<Name extends ViewName, T> = Result<Name> extends { rows: unknown[] } ? T : unknown;

export type ViewResult<Name extends ViewName> = Result<Name> & IfTable<Name, { page: Page }>;
export type ViewQuery<Name extends ViewName> = Views[Name]["parameters"] &
  IfTable<Name, TableQuery> & { profile?: string; baseline?: string };

export interface RequestOptions {
  signal?: AbortSignal;
  onProgress?: (loading: Loading) => void;
}

const POLL_MS = 250;
const CACHED_ANSWERS = 60;
const answers = new Map<string, unknown>();

/** Incremented whenever fetched results may be out of date. */
export const generation = signal(0);

export function invalidate(): void {
  answers.clear();
  generation.value++;
}

/** Polls until the answer is ready. Throws an error whose message is meant for the user. */
export async function request<T>(route: string, query: Query, options: RequestOptions = {}) {
  for (;;) {
    options.signal?.throwIfAborted();
    const { status, body } = await transport.get(route, query, options.signal);
    if (status === 200) return body as T;
    if (status !== 202) {
      const failure = body as Partial<Failure> | null;
      throw new Error(failure?.error?.message ?? `The server answered with status ${status}.`);
    }
    options.onProgress?.(body as Loading);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** A view's result. Recent ones are cached, so callers must not change them. */
export async function fetchView<Name extends ViewName>(
  name: Name,
  query: ViewQuery<Name>,
  options?: RequestOptions,
): Promise<ViewResult<Name>> {
  const key = requestPath(name, query as Query);
  const asked = generation.peek();
  const answer = answers.get(key) ?? (await request(name, query as Query, options));
  if (asked === generation.peek()) {
    answers.delete(key);
    answers.set(key, answer);
    if (answers.size > CACHED_ANSWERS) answers.delete(answers.keys().next().value as string);
  }
  return answer as ViewResult<Name>;
}
