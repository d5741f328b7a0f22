import type { SharedConnections } from '@red/core/internal';
import type { CursorReading } from './cursor-reading.js';
import type { Position } from './position.js';

/** What a connector is given for one read. */
export interface ReadContext {
  /** Read the rows whose cursor column is at this position or later, or is NULL. Undefined means all rows. */
  readonly from: Position | undefined;
  /** Set if the source has a cursor. */
  readonly cursorReading?: CursorReading;
  /** Set if other sources read the same snapshot. */
  readonly shared?: SharedConnections;
  readonly signal: AbortSignal | undefined;
  setHeader(names: readonly string[]): void;
}

/** What opening a connection needs of that. */
export type ConnectionContext = Pick<ReadContext, 'signal' | 'shared' | 'cursorReading'>;

export function anySignal(...signals: (AbortSignal | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.filter((signal) => signal !== undefined));
}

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
