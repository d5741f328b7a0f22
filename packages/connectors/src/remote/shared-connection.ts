import type { SharedConnections } from '@red/core/internal';

/** Gives the connection that sources with this key share. Without `shared`, it opens a new one, which `release` ends. */
export async function borrowConnection<Connection extends { end(): Promise<void> }>(
  shared: SharedConnections | undefined,
  key: unknown,
  open: () => Promise<Connection>,
): Promise<{ readonly connection: Connection; release(): Promise<void> }> {
  const connection = (shared?.get(key) as Connection | undefined) ?? (await open());
  shared?.set(key, connection);
  return { connection, release: async () => (shared ? undefined : connection.end()) };
}
