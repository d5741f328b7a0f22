import { resolve } from 'node:path';
import { connect, type Database, RedError } from '@red/core';
import { advise, unlessCancelled } from '@red/core/internal';
import type { Io } from '../io.js';
import { mistake } from './explain-error.js';

export type DatabasePlace = ({ readonly url: string } | { readonly folder: string }) & {
  readonly origin: '--db' | 'DATABASE_URL' | 'the default';
};

/** A folder of such a name would show the password, and would not be the database that was meant. */
const connectionString = /^[a-z][\w+.-]+:|:.*@|\b(?:host|dbname|server|password)=/i;
/** After a stray `@`, `/` or `#`, the rest of a password would be looked up, and reported, as a host or a database. */
const soundUrl = /^postgres(?:ql)?:\/\/(?:[^@/?#]*@)?[^@?]*(?:\?\w+=.*)?$/;

export function databasePlace(
  flag: string | undefined,
  { env, cwd }: Pick<Io, 'env' | 'cwd'>,
): DatabasePlace {
  const origin = flag !== undefined ? '--db' : env.DATABASE_URL ? 'DATABASE_URL' : 'the default';
  const given = flag ?? (env.DATABASE_URL || '.red');
  if (soundUrl.test(given)) return { url: given, origin };
  if (given !== '' && !connectionString.test(given)) return { folder: resolve(cwd, given), origin };
  throw mistake(
    `${origin} is neither a folder nor a valid postgres:// URL. ` +
      'In a user name or password, write @ as %40, / as %2F, ? as %3F and # as %23.',
  );
}

export async function openPlace(
  place: DatabasePlace,
  options: NonNullable<Parameters<typeof connect>[1]>,
  signal: AbortSignal | undefined,
): Promise<Database> {
  if ('folder' in place) return (await import('@red/embedded')).openEmbedded(place.folder, options);
  return unlessCancelled(connect(place.url, options), signal).catch((error: unknown) => {
    if (!(error instanceof RedError) || error.code === 'CANCELLED') throw error;
    const message = error.message.startsWith('connect()') ? 'The URL is not valid.' : error;
    throw new RedError(error.code, advise`${message} The server is named by ${place.origin}.`, error);
  });
}
