import type { Connection } from './driver.js';

const cancelAgainMilliseconds = 250;

/**
 * Cancels the connection's statement when the signal fires. Postgres ignores a request that arrives between two
 * statements, so the request is repeated until the returned function is called.
 */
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
