import { RedError } from '@red/core';
import { knownNow } from '@red/historisation';
import { feedChanges, readerIn } from '@red/historisation/internal';
import { exactJson } from '../../output/exact-json.js';
import { findTable, readKnownAt } from '../../session/find-table.js';
import { type ReaderFlags, readerOption } from '../../session/reader-flags.js';
import type { Session } from '../../session/session.js';

interface ChangesFlags extends ReaderFlags {
  readonly since?: string;
  readonly follow?: boolean;
  readonly interval: number;
  readonly force?: boolean;
}

/** One write for each line would be slow. */
const maxHeldCharacters = 2 ** 16;

export async function printChanges(session: Session, flags: ChangesFlags, name: string): Promise<void> {
  const { output, signal } = session;
  const db = await session.openToRead();
  const table = await findTable(db, name);
  const since = flags.since === 'now' ? await knownNow(db) : await readKnownAt(db, table, flags.since);
  const interval = flags.follow ? flags.interval * 1000 : undefined;
  if (flags.follow && db.kind === 'postgres' && db.engine === 'embedded' && !session.io.database)
    output.say(
      'A folder serves one process, so nothing can be loaded while this runs. Use a server to follow a table.',
    );
  const feed = feedChanges(
    db,
    table,
    { since, interval, force: flags.force, signal },
    readerIn(readerOption(flags)),
  );

  let held = '';
  let heldToken: string | undefined;
  let printedToken: string | undefined;
  try {
    for await (const item of feed) {
      const hasCaughtUp = typeof item === 'string';
      if (!hasCaughtUp) held += `${exactJson(item)}\n`;
      heldToken = (hasCaughtUp ? item : item.token) ?? heldToken;
      if (!hasCaughtUp && held.length < maxHeldCharacters) continue;
      // Nobody knows how much the reader of a closed pipe has taken, so no token is named.
      if (held !== '' && !(await output.write(held))) return;
      [held, printedToken] = ['', heldToken];
    }
  } catch (error) {
    if (!(error instanceof RedError && error.code === 'CANCELLED')) throw error;
    sayToken(session, printedToken);
    // A signal is the usual way to stop following.
    if (flags.follow) return;
    throw error;
  }
  sayToken(session, printedToken);
}

function sayToken({ output }: Session, token: string | undefined): void {
  if (token) output.say(`For later changes, pass --since ${token}`);
}
