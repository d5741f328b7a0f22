import { verify } from '@red/historisation';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { several } from '../output/describe-values.js';
import { type Format, printResult } from '../output/print-listing.js';
import { progressBar } from '../output/progress-bar.js';
import type { Session } from '../session/session.js';

export async function verifyWarehouse(
  session: Session,
  flags: { readonly security?: boolean; readonly format: Format },
): Promise<ExitCode> {
  const db = await session.toRead();
  const show = progressBar(session);
  const history = await verify(db, {
    signal: session.signal,
    onProgress: ({ table, versions }) => show(`checking ${table}, ${several(versions, 'version')} so far`),
  });
  const security = flags.security ? await (await import('@red/security-views')).checkSecurity(db) : undefined;
  const findings = [
    ...history.problems.map(({ code, table, bsk, run, message }) => [code, table, bsk, run, message]),
    ...(security?.findings ?? []).map(({ code, object, message }) => [
      code,
      object,
      undefined,
      undefined,
      message,
    ]),
  ];
  const ok = history.ok && security?.ok !== false;

  await printResult(
    session,
    flags.format,
    { ...history, ok, security },
    {
      items: findings,
      header: ['code', 'object', 'bsk', 'run', 'problem'],
      lines: (finding) => [finding],
    },
  );
  const checked = `${several(history.versions, 'version')} in ${several(history.tables, 'table')}`;
  session.output.say(
    `Checked ${checked}${security ? ', and access' : ''}: ${ok ? 'no problems' : several(findings.length, 'problem')}.`,
  );
  return ok ? exitCodes.done : exitCodes.attention;
}
