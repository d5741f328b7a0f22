import type { Connection } from './driver.js';

const cancelAgainMilliseconds = 250;

/** Postgres ignores a request that arrives between two statements, so it is repeated until it is stopped. */
export function cancelOnAbort(connection: Connection, signal: AbortSignal | undefined): () => void {
  let again: NodeJS.Timeout | undefined;
  function cancel(): void {
    connection.cancel();
    again = setTimeout(cancel, cancelAgainMilliseconds);
  }
  signal?.addEventListener('abort', cancel);
  return () => {
    signal?.removeEventListener('abort', cancel);
    clearTimeout(again);
  };
}
