// The page's only way to the server. Addresses are relative, so that a proxy may serve it under any path.

export const token = new URLSearchParams(location.search).get("token") ?? "";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${token}`, ...options.headers };
  const response = await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(60_000) });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw body?.error ? new Refusal(response.status, body.error) : new Error(response.statusText);
}

export async function get(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value != null && value !== "") query.append(name, value);
  }
  return (await request(`${path}?${query}`)).json();
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Repeat a job, never two at once, so a slow page just asks less often. A hidden page asks only `evenHidden`. The period may be a function. */
export function repeat(periodMs, job, evenHidden = false) {
  let timer, busy, again, stopped;
  async function run() {
    clearTimeout(timer);
    if (stopped) return;
    if (busy) return void (again = true);
    [busy, again] = [true, false];
    const began = performance.now();
    let waitMs = typeof periodMs === "function" ? periodMs() : periodMs;
    try {
      if (evenHidden || !document.hidden) await job();
    } catch (error) {
      // The status poll tells the viewer of a lost server. Here it is enough to try again later.
      console.warn(error);
      waitMs = Math.max(waitMs, 1000);
    }
    busy = false;
    timer = setTimeout(run, again ? 0 : Math.max(20, waitMs - (performance.now() - began)));
  }
  run();
  return { now: run, stop: () => (stopped = true) };
}
