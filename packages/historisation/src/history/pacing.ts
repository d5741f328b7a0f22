import { setImmediate } from 'node:timers/promises';

const busyMilliseconds = 10;

/** Gives a function to await often in a long computation. Now and then it lets the event loop run. */
export function eventLoopPause(): () => Promise<void> | undefined {
  let due = performance.now() + busyMilliseconds;
  return () => {
    if (performance.now() < due) return undefined;
    return setImmediate().then(() => {
      due = performance.now() + busyMilliseconds;
    });
  };
}

/** Lets the event loop run between the parts. Postgres waits for it at the start and at the end of each COPY. */
export async function mapInTurns<Part, Result>(
  parts: Iterable<Part>,
  work: (part: Part) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const part of parts) {
    if (results.length > 0) await setImmediate();
    results.push(work(part));
  }
  return results;
}

/** Works on two batches at a time, so that the database fetches one while the other is being decided. */
export async function overlapping<Batch>(
  batches: Iterable<Batch>,
  work: (batch: Batch) => Promise<void>,
): Promise<void> {
  const remaining = Array.from(batches).values();
  const lane = async (): Promise<void> => {
    for (const batch of remaining) await work(batch);
  };
  const failed = (await Promise.allSettled([lane(), lane()])).find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
