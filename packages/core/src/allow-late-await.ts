/** Prevents an "unhandled rejection" for a promise that is awaited late or never. A later `await` still throws. */
export function allowLateAwait<Result>(promise: Promise<Result>): Promise<Result> {
  promise.catch(() => {});
  return promise;
}
