import type { Database } from '@red/core';
import { checkDatabase, checkInput, signalOption } from '@red/core/internal';
import { storableName } from '@red/registry/internal';
import { z } from 'zod';
import { comparePositions, type FeedPosition } from '../model/feed-position.js';
import { instantOption } from '../reading/instant-option.js';
import type { TableName } from '../storage/relation.js';
import type { ActivitySource } from './activity-source.js';
import { cursorOf, cursorOption } from './feed-cursor.js';
import type { WriteActivity } from './read-writes.js';
import { trackedWrites } from './tracked-writes.js';

type FeedTable = TableName | ActivitySource<unknown>;
type EntryOf<Table> = Table extends ActivitySource<infer Entry> ? Entry : WriteActivity;

/** The options of `activity`. An entry must meet all of them. */
export interface ActivityOptions<Table extends FeedTable = TableName> {
  /** One user, or any of several. */
  readonly user?: string | readonly string[] | undefined;
  /** Tracked tables, and `editsOf(table)` for historised ones. Unset, all tracked tables whose history the role may read. */
  readonly tables?: readonly Table[] | undefined;
  /** The first instant. */
  readonly since?: Date | string | undefined;
  /** The end, exclusive. */
  readonly until?: Date | string | undefined;
  /** The size of a page: 50 unless set, and at most 1,000. */
  readonly limit?: number | undefined;
  /** The `next` of the page before. */
  readonly after?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A page of the activity feed, newest first. */
export interface ActivityPage<Entry = WriteActivity> {
  readonly entries: Entry[];
  /** Pass it as `after` for the next page. Unset on the last one. */
  readonly next: string | undefined;
}

const maxItems = 1000;

const optionsSchema = z.strictObject({
  user: z.union([storableName, z.array(storableName).max(maxItems)]).optional(),
  tables: z.array(z.custom<FeedTable>()).max(maxItems).optional(),
  since: instantOption.optional(),
  until: instantOption.optional(),
  limit: z.int().positive().max(maxItems).default(50),
  after: cursorOption.optional(),
  signal: signalOption,
});

const isSource = (table: FeedTable): table is ActivitySource<unknown> =>
  typeof (table as ActivitySource<unknown> | undefined)?.findActivity === 'function';

/**
 * Who changed what, newest first. A page costs the same however long the history is.
 *
 * @example const { entries, next } = await activity(db, { user: 'ann', limit: 20 });
 */
export async function activity<Table extends FeedTable = TableName>(
  db: Database,
  options: ActivityOptions<Table> = {},
): Promise<ActivityPage<EntryOf<Table>>> {
  checkDatabase(db);
  const { user, tables, since, until, limit, after, signal } = checkInput(
    optionsSchema,
    options,
    'The options of activity()',
  );
  const names = tables?.filter((table): table is TableName => !isSource(table));
  const sources = [
    ...(names?.length === 0 ? [] : [trackedWrites(names)]),
    ...(tables ?? []).filter(isSource),
  ];
  const ends = [after, until && { at: until, rank: [] }].filter((end): end is FeedPosition => Boolean(end));
  const users = user === undefined ? undefined : [...new Set([user].flat())];
  // One more than the page shows whether another page follows.
  const window = { users, since, before: ends.sort(comparePositions)[0], limit: limit + 1, signal };

  for (;;) {
    const found: { position: FeedPosition; source: ActivitySource<unknown> }[] = [];
    for (const source of sources)
      for (const position of await source.findActivity(db, window)) found.push({ position, source });
    found.sort((left, right) => comparePositions(right.position, left.position));
    // A table that is listed twice gives its positions twice.
    const distinct = found.filter(
      ({ position }, index) =>
        index === 0 || comparePositions(position, found[index - 1]?.position ?? position) !== 0,
    );
    const page = distinct.slice(0, limit);
    const entries = new Map<FeedPosition, unknown>();
    for (const source of new Set(page.map((item) => item.source))) {
      const positions = page.filter((item) => item.source === source).map(({ position }) => position);
      const read = await source.readActivity(db, positions, signal);
      for (const [index, position] of positions.entries()) entries.set(position, read[index]);
    }
    // An erasure or `trackTable` has moved or removed an entry since it was found.
    if ([...entries.values()].includes(undefined)) continue;
    const last = page.at(-1);
    return {
      entries: page.map(({ position }) => entries.get(position) as EntryOf<Table>),
      next: last && distinct.length > limit ? cursorOf(last.position) : undefined,
    };
  }
}
