import { useEffect, useState } from "preact/hooks";
import { currentProfile } from "../state/profiles";
import { useWarnings } from "../state/warnings";
import {
  fetchView,
  generation,
  type RequestOptions,
  type ViewName,
  type ViewQuery,
  type ViewResult,
} from "./client";
import { dropInvalidMark, markFor, useMarkedView } from "./stepMark";
import { type Query, requestPath } from "./transport";
import type { Absence, Loading, Notice } from "./types";

export interface Answer {
  warnings?: Notice[];
  absent?: Absence | null;
}

export interface Resource<T> {
  data?: T;
  /** `data` is from an earlier query, and is shown until the new one is answered. */
  stale: boolean;
  loading?: Loading;
  error?: string;
  retry(): void;
}

interface Outcome<T> {
  key?: string;
  data?: T;
  loading?: Loading;
  error?: string;
}

/** Loads again when the key changes or the logdir does. A null key loads nothing. */
export function useResource<T extends Answer>(
  key: string | null,
  load: (options: RequestOptions) => Promise<T>,
): Resource<T> {
  const [outcome, setOutcome] = useState<Outcome<T>>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    if (key === null) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    const update = (next: (old: Outcome<T>) => Outcome<T>) => signal.aborted || setOutcome(next);
    const onProgress = (loading: Loading) =>
      update((old) => ({ ...old, loading, error: undefined }));
    load({ signal, onProgress }).then(
      (data) => update(() => ({ key, data })),
      async (error: Error) => {
        if (!signal.aborted) await dropInvalidMark();
        update(() => ({ key, error: error.message }));
      },
    );
    return () => controller.abort();
  }, [key, generation.value, attempt]);

  const { data, loading, error } = key === null ? ({} as Outcome<T>) : outcome;
  const stale = key !== null && outcome.key !== key;
  useWarnings(data?.warnings);
  const retry = () => {
    setOutcome({});
    setAttempt(attempt + 1);
  };
  return { data, loading, error: stale ? undefined : error, stale, retry };
}

const isOfOpenProfile = (query?: { profile?: string } | null) =>
  !query?.profile || query.profile === currentProfile.value?.id;

/** Adds the open profile and its step mark to a query that names no other. */
export function withPageState<Name extends ViewName>(name: Name, query?: ViewQuery<Name> | null) {
  const mark = isOfOpenProfile(query) ? markFor(name) : {};
  return { profile: currentProfile.value?.id, ...mark, ...query } as ViewQuery<Name>;
}

/** A view of the current profile, unless the query names another. A null query loads nothing. */
export function useView<Name extends ViewName>(
  name: Name,
  query: ViewQuery<Name> | null = {} as ViewQuery<Name>,
): Resource<ViewResult<Name>> {
  const whole = withPageState(name, query);
  useMarkedView(isOfOpenProfile(query) ? name : null);
  const key = query && requestPath(name, whole as Query);
  return useResource(key, (options) => fetchView(name, whole, options));
}
