import { verify } from '@red/historisation';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { countOf } from '../output/describe-values.js';
import { byProperties } from '../output/print-listing.js';
import { progressBar } from '../output/progress-bar.js';
import type { Session } from '../session/session.js';

type Finding = Partial<Record<'code' | 'object' | 'bsk' | 'run' | 'message', unknown>>;

export async function verifyWarehouse(session: Session, flags: { security?: boolean }): Promise<ExitCode> {
  const db = await session.openToRead();
  const show = await progressBar(session.output);
  const history = await verify(db, {
    signal: session.signal,
    onProgress: ({ table, versions }) => show(`checking ${table}, ${countOf(versions, 'version')} so far`),
  });
  const security = flags.security ? await (await import('@red/security-views')).checkSecurity(db) : undefined;
  const findings = [
    ...history.problems.map((each) => ({ ...each, object: each.table })),
    ...(security?.findings ?? []),
  ];
  const ok = history.ok && security?.ok !== false;

  const listing = byProperties<Finding>(findings, ['code', 'object', 'bsk', 'run', 'message']);
  const header = ['code', 'object', 'bsk', 'run', 'problem'];
  await session.printResult({ ...history, ok, security }, { ...listing, header });
  const checked = `${countOf(history.versions, 'version')} in ${countOf(history.tables, 'table')}`;
  session.output.say(
    `Checked ${checked}${security ? ', and access' : ''}: ${ok ? 'no problems' : countOf(findings.length, 'problem')}.`,
  );
  return ok ? exitCodes.done : exitCodes.attention;
}
