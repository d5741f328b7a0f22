import { writeFile } from 'node:fs/promises';
import { RedError } from '@red/core';
import { type RowVersion, versions } from '@red/historisation';
import { describeInstant } from '../output/describe-values.js';
import { findTable, readKey, readKnownAt } from '../session/find-table.js';
import { type ReaderFlags, readerOption } from '../session/reader-flags.js';
import type { Session } from '../session/session.js';

interface HistoryFlags extends ReaderFlags {
  readonly knownAt?: string;
  readonly all?: boolean;
  readonly svg?: string | true;
  readonly domain?: string;
  readonly fused?: boolean;
  readonly nullMarker?: string;
}

export async function history(
  session: Session,
  flags: HistoryFlags,
  name: string,
  ...values: string[]
): Promise<void> {
  const { svg, domain, fused } = flags;
  const db = await session.openToRead();
  const table = await findTable(db, name);
  const key = readKey(table, values, flags.nullMarker);
  const knownAt = flags.all || svg ? 'ever' : await readKnownAt(db, table, flags.knownAt);
  const found = await versions(db, table, key, {
    knownAt,
    domain,
    fused,
    ...readerOption(flags),
    signal: session.signal,
  });

  if (svg) {
    if (found.length === 0)
      throw new RedError('KEY_NOT_FOUND', `Table "${name}" has no version of that key to draw.`);
    const picture = (await import('../pictures/timeline-svg.js')).timelineSvg(table, key, found);
    if (svg === true || svg === '-') await session.output.write(picture);
    else await writeFile(session.path(svg), picture);
    return;
  }

  const brief = session.flags.format === 'table';
  const columns = table.columns
    .map((column) => column.name)
    .filter((each) => !brief || fused || !table.key.includes(each));
  const ended = (time: string): string | undefined =>
    brief && time.startsWith('9999-12-31') ? undefined : time;
  const instant = (time: string | undefined): string | undefined =>
    brief && time ? describeInstant(time) : time;
  const timeColumns: [name: string, isShown: boolean, value: (version: RowVersion) => unknown][] = [
    ['domain', table.domains.length > 1, (version) => version.domain],
    ['from', true, (version) => version.from],
    ['to', true, (version) => ended(version.to)],
    ['known_from', !brief || knownAt === 'ever', (version) => instant(version.knownFrom)],
    ['known_to', !brief || knownAt === 'ever', (version) => instant(ended(version.knownTo))],
    ['run', true, (version) => version.statedRun],
  ];
  const shown = timeColumns.filter(([, isShown]) => isShown);
  await session.print({
    items: found,
    header: [...shown.map(([title]) => title), ...columns],
    lines: (version) => [
      [...shown.map(([, , value]) => value(version)), ...columns.map((each) => version.row[each])],
    ],
    none: `Table "${name}" has no version of that key${knownAt === 'ever' ? '' : ' that is believed; --all shows former ones'}.`,
  });
}
