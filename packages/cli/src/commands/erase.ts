import { type Database, RedError, reword } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { erase, type Receipt, rewriteTables } from '@red/gdpr';
import { countOf, describeCounts, describeNames } from '../output/describe-values.js';
import { byLines } from '../output/print-listing.js';
import { progressBar } from '../output/progress-bar.js';
import { confirm } from '../session/confirm.js';
import { findSubject } from '../session/find-subject.js';
import type { Session } from '../session/session.js';
import { tablesToRewrite } from './rewrite-erased.js';

interface EraseFlags {
  readonly dryRun?: boolean;
  readonly rewrite?: boolean;
  readonly request?: string;
  readonly nullMarker?: string;
}

export async function erasePerson(
  session: Session,
  flags: EraseFlags,
  name: string,
  ...values: string[]
): Promise<void> {
  const { output, signal, user } = session;
  const db = await session.openToChange();
  const { table, key } = await findSubject(db, name, values, flags.nullMarker);
  await requireAppliedRules(session, db);
  const show = await progressBar(session.output);
  const options = { user, request: flags.request, signal };
  const run = (preview: boolean): Promise<Receipt> =>
    erase(db, table, key, { ...options, preview, onProgress: (at) => show(`erasing in ${at.table}`) });

  if (!flags.dryRun) {
    await confirm(session, 'An erasure', async () => {
      const preview = await run(true);
      const lines = [...effects(preview).map((effect) => effect.join(': ')), ...warnings(preview)];
      return ['This is what the erasure would do:', ...lines].join('\n');
    });
  }
  const receipt = await run(flags.dryRun === true);
  await session.printResult(receipt, byLines(['table', 'effect'], effects(receipt)));
  for (const warning of warnings(receipt)) output.say(warning);
  if (receipt.preview) return output.say('This was a dry run. Nothing was changed.');

  output.say(`Run ${receipt.run} erased ${countOf(receipt.subjects, 'key')}; the receipt is ${receipt.id}.`);
  if (flags.rewrite) {
    const rewritten = { relations: await tablesToRewrite(db, receipt) };
    await rewriteTables(db, rewritten, { signal, onProgress: (at) => show('rewriting', at.done / at.total) });
  }
  const wording = flags.rewrite ? { ...session.wording, rewriteFiles: () => '' } : session.wording;
  const steps = receipt.nextSteps.map((message) => reword({ message, remedies: receipt.remedies }, wording));
  for (const step of steps.filter(Boolean)) output.say(step);
  output.say(`Beyond its reach are:\n${receipt.beyondReach.map((place) => `  - ${place}`).join('\n')}`);
}

/**
 * An erasure follows the stored rules. If a legal hold is only in the configuration, its data would be lost for good.
 */
async function requireAppliedRules(session: Session, db: Database): Promise<void> {
  const warehouse = await session.warehouse();
  if (!warehouse?.erasure.length) return;
  const { changes } = await (await import('@red/automation')).plan(db, warehouse, { signal: session.signal });
  if (!changes.some(({ kind }) => kind === 'erasure')) return;
  throw new RedError(
    'APPLY_NEEDED',
    'The configuration has rules for erasures that are not applied. Nothing was erased. Run `red apply` first, ' +
      'or pass --no-config to follow the stored rules.',
  );
}

function effects({
  tables,
  domains,
  tracked,
  marts,
  keyDomains,
}: Receipt): [table: string, effect: string][] {
  const described = (name: string, counts: object, ...more: string[]): [string, string] => [
    name,
    [describeCounts({ ...counts }), ...more].filter(Boolean).join(', ') || 'nothing',
  ];
  return [
    ...Object.entries(tables).flatMap(([name, counts]) => {
      const ofDomains = Object.entries(domains[name] ?? {});
      const listed = ofDomains.some(([domain]) => domain !== defaultDomain) ? ofDomains : [];
      return [
        described(name, counts),
        ...listed.map(([domain, part]) => described(`${name}, domain ${domain}`, part)),
      ];
    }),
    ...Object.entries(tracked).map(([name, counts]) => described(name, counts)),
    ...Object.entries(keyDomains).map(([name, keys]) => described(`key domain ${name}`, { keys })),
    ...Object.entries(marts).map(([name, { removed, recomputed }]) =>
      described(`mart ${name}`, { removed }, recomputed ? 'computed again' : ''),
    ),
  ];
}

function warnings({ table: subjects, unknown, holds, unconnected, unlinked, mayRemain }: Receipt): string[] {
  return [
    ...(unknown > 0
      ? ['This key was never loaded, and is only kept out of later loads. Check it for a typing error.']
      : []),
    ...Object.entries(holds).map(
      ([table, day]) => `Table "${table}" keeps its rows until ${day}, under a legal hold.`,
    ),
    ...Object.entries(unlinked).map(
      ([table, columns]) =>
        `Table ${table} has a foreign key to these rows (${describeNames(columns)}) and no link, so it is not searched. ` +
        'See `red propose-links`.',
    ),
    ...mayRemain.map(({ table, reason }) => `Table ${table} may still have data of this person. ${reason}`),
    ...Object.entries(unconnected).map(
      ([table, columns]) =>
        `Table "${table}" has personal columns (${describeNames(columns)}) and no reference that leads to "${subjects}", so ` +
        `it is not searched. If it has this person's data, declare one: \`red load … --references COLUMN=${subjects}\`.`,
    ),
  ];
}
