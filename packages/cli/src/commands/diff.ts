import { diffStream } from '@red/historisation/internal';
import { differenceListing } from '../output/difference-listing.js';
import { usageError } from '../session/explain-error.js';
import { findTable, readKnownAt } from '../session/find-table.js';
import { type ReaderFlags, readerOption } from '../session/reader-flags.js';
import type { Session } from '../session/session.js';

interface DiffFlags extends ReaderFlags {
  readonly from?: string;
  readonly to?: string;
  readonly fromKnownAt?: string;
  readonly toKnownAt?: string;
  readonly domain?: string;
}

export async function showDifferences(session: Session, flags: DiffFlags, name: string): Promise<void> {
  if (flags.from === undefined && flags.fromKnownAt === undefined) {
    throw usageError('Say what to compare with: --from, --from-known-at, or both.');
  }
  const db = await session.openToRead();
  const table = await findTable(db, name);
  const differences = diffStream(db, table, {
    from: { on: flags.from ?? flags.to, knownAt: await readKnownAt(db, table, flags.fromKnownAt) },
    to: { on: flags.to, knownAt: await readKnownAt(db, table, flags.toKnownAt) },
    domain: flags.domain,
    ...readerOption(flags),
    signal: session.signal,
  });
  await session.print({
    ...differenceListing(table, differences, session.flags.format),
    none: 'No differences.',
  });
}
