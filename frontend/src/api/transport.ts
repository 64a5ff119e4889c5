type Value = string | number | boolean | null | undefined;
export type Query = Readonly<Record<string, Value | readonly Value[]>>;

export interface Reply {
  /** 200, 202 with a `Loading`, or an error status with a `Failure`. */
  status: number;
  body: unknown;
}

/** The dashboard's only way to its data. */
export interface Transport {
  get(route: string, query: Query, signal?: AbortSignal): Promise<Reply>;
  /** Where a route's file can be downloaded. Without it, tables make their files in the page. */
  url?(route: string, query: Query): string;
  /** The answers never change, so nothing is polled. */
  frozen?: boolean;
  /** Whether it has an answer to this request. Without it, every request is answered. */
  holds?(route: string, query: Query): boolean;
}

/** The error for a request whose answer a one-file report does not hold. */
export const LEFT_OUT = "This was left out of the report.";

/** The same path for equal queries, whatever the order of their keys. */
export function requestPath(route: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  const text = (value: unknown) => (Array.isArray(value) ? JSON.stringify(value) : String(value));
  const search = new URLSearchParams(given.map(([key, value]) => [key, text(value)]));
  search.sort();
  return given.length ? `api/${route}?${search}` : `api/${route}`;
}

export const httpTransport: Transport = {
  url: requestPath,
  async get(route, query, signal) {
    const response = await fetch(requestPath(route, query), { signal }).catch((cause) => {
      throw new Error("TensorBoard does not answer. Is it still running?", { cause });
    });
    const body = await response.json().catch((cause) => {
      throw new Error(`The server's answer (status ${response.status}) is not JSON.`, { cause });
    });
    return { status: response.status, body };
  },
};

export let transport: Transport = httpTransport;

export function setTransport(replacement: Transport): void {
  transport = replacement;
}
