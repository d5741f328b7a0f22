import { resolve } from 'node:path';
import { connect, type Database, RedError } from '@red/core';
import { advise, unlessCancelled } from '@red/core/internal';
import type { Io } from '../io.js';
import { usageError } from './explain-error.js';

export type DatabaseLocation = ({ readonly url: string } | { readonly folder: string }) & {
  readonly origin: '--db' | 'DATABASE_URL' | 'the default';
};

/** Text like this is not taken for a folder: its name would show the password, and it is not what the user meant. */
const connectionString = /^[a-z][\w+.-]+:|:.*@|\b(?:host|dbname|server|password)=/i;
/** Refuses an unescaped `@`, `/` or `#` in a password. The rest of it would be looked up, and shown, as a host name. */
const validUrl = /^postgres(?:ql)?:\/\/(?:[^@/?#]*@)?[^@?]*(?:\?\w+=.*)?$/;

export function databaseLocation(flag: string | undefined, { env, cwd }: Io): DatabaseLocation {
  const origin = flag !== undefined ? '--db' : env.DATABASE_URL ? 'DATABASE_URL' : 'the default';
  const given = flag ?? (env.DATABASE_URL || '.red');
  if (validUrl.test(given)) return { url: given, origin };
  if (given !== '' && !connectionString.test(given)) return { folder: resolve(cwd, given), origin };
  throw usageError(
    `${origin} is neither a folder nor a valid postgres:// URL. ` +
      'In a user name or password, write @ as %40, / as %2F, ? as %3F and # as %23.',
  );
}

export async function openLocation(
  location: DatabaseLocation,
  options: NonNullable<Parameters<typeof connect>[1]>,
  signal: AbortSignal | undefined,
): Promise<Database> {
  if ('folder' in location) return (await import('@red/embedded')).openEmbedded(location.folder, options);
  return unlessCancelled(connect(location.url, options), signal).catch((error: unknown) => {
    if (!(error instanceof RedError) || error.code === 'CANCELLED') throw error;
    throw new RedError(error.code, advise`${error} The server is named by ${location.origin}.`, error);
  });
}
