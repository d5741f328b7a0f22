import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { RedError } from '@red/core';
import type { SortKey } from '../model/records/version-query.js';

// A token goes to an application's users. It has a row's `bsk`, and sort values that they may not be meant to see, so
// it is encrypted. The key follows from the query, so that a token opens under no other.

const cipher = 'aes-256-gcm';
const [nonceBytes, tagBytes] = [12, 16];
const minLength = 96;

export function tokenKey(secret: string, query: unknown): Buffer {
  return createHmac('sha256', secret).update(JSON.stringify(query)).digest();
}

export function sealToken(key: Buffer, { values, domain, bsk }: SortKey): string {
  // Its length must not tell how long the values are, or how many keys came before this one.
  const content = Buffer.from(JSON.stringify([values, domain, String(bsk).padStart(16, '0')]));
  const padded = Buffer.alloc(
    minLength * 2 ** Math.max(0, Math.ceil(Math.log2(content.length / minLength))),
    ' ',
  );
  content.copy(padded);
  const nonce = randomBytes(nonceBytes);
  const encrypt = createCipheriv(cipher, key, nonce);
  const sealed = Buffer.concat([encrypt.update(padded), encrypt.final()]);
  return Buffer.concat([nonce, encrypt.getAuthTag(), sealed]).toString('base64url');
}

export function openToken(key: Buffer, token: string): SortKey {
  const bytes = Buffer.from(token, 'base64url');
  try {
    const decrypt = createDecipheriv(cipher, key, bytes.subarray(0, nonceBytes), { authTagLength: tagBytes });
    decrypt.setAuthTag(bytes.subarray(nonceBytes, nonceBytes + tagBytes));
    const content = Buffer.concat([decrypt.update(bytes.subarray(nonceBytes + tagBytes)), decrypt.final()]);
    const [values, domain, bsk] = JSON.parse(content.toString());
    return { values, domain, bsk: Number(bsk) };
  } catch {
    throw new RedError(
      'INVALID_PAGE_TOKEN',
      'The token in page.after is damaged, or is from a read with another table, filter, order, time or reader. ' +
        'Start again at the first page.',
    );
  }
}
