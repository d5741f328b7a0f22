/** Lets a promise be awaited late or never: its failure does not count as unhandled, and still reaches whoever waits. */
export function allowLateAwait<Result>(promise: Promise<Result>): Promise<Result> {
  promise.catch(() => {});
  return promise;
}
