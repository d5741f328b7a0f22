import { exportTable } from '@red/historisation';
import { countOf, describeNames, formatCount } from '../../output/describe-values.js';
import { byProperties } from '../../output/print-listing.js';
import { progressBar } from '../../output/progress-bar.js';
import { sayGuarded } from '../../output/say-guarded.js';
import { usageError } from '../../session/explain-error.js';
import { readKnownAt } from '../../session/find-table.js';
import { readerOption } from '../../session/reader-flags.js';
import type { Session } from '../../session/session.js';
import { type ListFlags, readListFlags } from '../show/list-flags.js';

interface ExportFlags extends ListFlags {
  readonly out: string;
  readonly history?: boolean;
  readonly all?: boolean;
  readonly since?: string;
  readonly force?: boolean;
  readonly exact?: boolean;
}

export async function exportToFile(session: Session, flags: ExportFlags, name: string): Promise<void> {
  const { output, signal } = session;
  const { out, on, domain, force, exact } = flags;
  const db = await session.openToRead();
  const { target, table, knownAt, where, bounds, order, columns } = await readListFlags(db, flags, name);
  if (bounds[0]) {
    const { column } = bounds[0];
    throw usageError(
      `Column "${column}" is text, which an export does not compare as numbers. Give it a type with \`red retype\`, ` +
        `or compare as text with the bound in single quotes, as in --where "${column}>'5'".`,
    );
  }
  const history = flags.all ? 'ever' : flags.history;
  const since = table ? await readKnownAt(db, table, flags.since) : flags.since;
  const thing = since !== undefined ? 'change' : history ? 'version' : 'row';
  const show = await progressBar(output);

  const result = await exportTable(db, target, session.path(out), {
    ...{ on, knownAt, domain, history, since, force, columns, exact, signal },
    ...(flags.where && { where }),
    ...(flags.orderBy && { orderBy: order }),
    ...readerOption(flags),
    onProgress: ({ phase, rows, totalRows }) =>
      show(`${phase} ${formatCount(rows)} ${thing}s of ${name}`, totalRows && rows / totalRows),
  });

  output.say(`Wrote ${countOf(result.rows, thing)} of ${name} to ${out}.`);
  sayGuarded(output, result.guarded);
  if (result.asText.length > 0)
    output.say(
      `No type of Parquet holds all values of ${describeNames(result.asText)}, so they are written as text.`,
    );
  if (result.token && session.flags.format === 'table' && thing !== 'row')
    output.say(`For later changes, pass --since ${result.token}`);
  await session.printForPrograms(
    result,
    byProperties([result], ['rows', 'bytes', 'knownAt', 'token', 'guarded']),
  );
}
