import { open } from 'node:fs/promises';
import { exportSubject } from '@red/gdpr';
import { versions } from '@red/historisation';
import { exactJson } from '../output/exact-json.js';
import { sayGuarded } from '../output/say-guarded.js';
import { findSubject } from '../session/find-subject.js';
import type { Session } from '../session/session.js';

interface ExportFlags {
  readonly format: 'json' | 'csv';
  readonly exact?: boolean;
  readonly out?: string;
  readonly nullMarker?: string;
}

export async function exportPerson(
  session: Session,
  flags: ExportFlags,
  name: string,
  ...values: string[]
): Promise<void> {
  const { output, signal } = session;
  const db = await session.openToRead();
  const { table, key } = await findSubject(db, name, values, flags.nullMarker);
  const text =
    flags.format === 'csv'
      ? await exportSubject(db, table, key, {
          format: 'csv',
          exact: flags.exact,
          onGuarded: (count) => sayGuarded(output, count),
          signal,
        })
      : `${exactJson(await exportSubject(db, table, key, { signal }), 2)}\n`;

  if (flags.out === undefined || flags.out === '-') await output.writeExact(text);
  else await writePrivately(session.path(flags.out), text);
  if (
    typeof table !== 'string' &&
    (await versions(db, table, key, { knownAt: 'ever', fused: true, signal })).length === 0
  ) {
    output.say(`Table "${name}" has no version of that key. Check it for a typing error.`);
  }
}

/**
 * The mode of `open` applies only to a new file, so an existing one is changed too. A pipe or a device is left alone.
 */
async function writePrivately(path: string, text: string): Promise<void> {
  const file = await open(path, 'w', 0o600);
  try {
    if ((await file.stat()).isFile()) await file.chmod(0o600);
    await file.writeFile(text);
  } finally {
    await file.close();
  }
}
