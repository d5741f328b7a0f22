import { type ProposedLink, proposeLinks } from '@red/gdpr';
import { describeNames } from '../output/describe-values.js';
import { byColumns } from '../output/print-listing.js';
import type { Session } from '../session/session.js';

export async function showProposedLinks(
  session: Session,
  flags: { readonly code?: boolean },
  table: string,
): Promise<void> {
  const proposed = await proposeLinks(await session.openToRead(), table);
  const undecided = proposed.flatMap(({ table, link }) => (link.action === 'undecided' ? table : []));
  for (const name of new Set(undecided))
    session.output.say(
      `Several keys could say whose the rows of ${name} are. In place of "undecided", give "anonymise" or "delete" ` +
        'to a key that leads to their owner, and "detach" to the others.',
    );
  if (flags.code) {
    await session.output.writeExact(callsFor(proposed));
    return;
  }
  await session.print({
    ...byColumns(proposed, {
      table: ({ table }) => table,
      columns: ({ link }) => link.columns.join(', '),
      'refers to': ({ link }) => link.subject,
      action: ({ link }) => link.action,
      personal: ({ link }) => link.personal.join(', '),
      status: ({ status }) => status,
    }),
    none: `No foreign key refers to ${table}.`,
  });
  for (const { table, link } of proposed.filter(({ indexed }) => !indexed))
    session.output.say(
      `${table} has no index on ${describeNames(link.columns)}, so an erasure reads all of it.`,
    );
}

/** The calls that make the missing links. JSON keeps any name a string. */
function callsFor(proposed: readonly ProposedLink[]): string {
  const untracked = new Set(proposed.flatMap(({ table, status }) => (status === 'untracked' ? table : [])));
  const missing = proposed.filter(({ status }) => status !== 'linked');
  return [
    ...[...untracked].map((table) => `await trackTable(db, ${JSON.stringify(table)});\n`),
    ...missing.map(
      ({ table, link }) => `await linkTable(db, ${JSON.stringify(table)}, ${JSON.stringify(link)});\n`,
    ),
  ].join('');
}
