import { createHmac, randomBytes } from 'node:crypto';
import { type Database, RedError } from '@red/core';
import { advise, checkDatabase, checkInput, remedy } from '@red/core/internal';
import { z } from 'zod';

/** What a domain with erased keys stores. `secret` is missing where it is supplied from outside. */
export interface StoredSecret {
  readonly secret?: string | undefined;
  /** A digest by which a wrong secret is detected. */
  readonly check: string;
}

/** A domain, with the secret if it has erased keys. */
export interface DomainSecret {
  readonly name: string;
  readonly secret?: StoredSecret | undefined;
}

const secretSchema = z.string().min(32).max(4096);

function supplied(db: Database): { secret?: string } {
  return db.slot('surrogate-keys/erasure-secret', () => ({}), { shared: true });
}

/** Gives this handle the secret for the digests of erased keys. Unset, it is `RED_ERASURE_SECRET`, if there is one. */
export function useErasureSecret(db: Database, secret: string): void {
  checkDatabase(db);
  supplied(db).secret = checkInput(secretSchema, secret, 'The erasure secret');
}

function suppliedSecret(db: Database): string | undefined {
  return supplied(db).secret ?? (process.env.RED_ERASURE_SECRET || undefined);
}

export function keyedDigest(secret: string, text: string): string {
  return createHmac('sha256', secret).update(text).digest('hex');
}

const checkOf = (secret: string): string => keyedDigest(secret, 'check');

export function newSecret(db: Database): StoredSecret {
  const given = suppliedSecret(db);
  if (given) return { check: checkOf(checkInput(secretSchema, given, 'The erasure secret')) };
  const secret = randomBytes(32).toString('hex');
  return { secret, check: checkOf(secret) };
}

export function findSecret(db: Database, stored: StoredSecret): string | undefined {
  const secret = stored.secret ?? suppliedSecret(db);
  return secret !== undefined && checkOf(secret) === stored.check ? secret : undefined;
}

export function requireSecret(db: Database, stored: StoredSecret): string {
  const secret = findSecret(db, stored);
  if (secret) return secret;
  throw new RedError(
    'ERASURE_SECRET_MISSING',
    advise`Keys were erased under a secret that this process does not have, so it cannot recognise them. Nothing was changed. Set RED_ERASURE_SECRET to that secret, or pass it to ${remedy.call('useErasureSecret')}.`,
  );
}
