import { checkInput, isTlsParameter, takeTlsParameters, tlsSettings } from '@red/core/internal';
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { z } from 'zod';

/** A URL, or the connection options of mysql2. */
export type MysqlTarget = string | ConnectionOptions;

const anything = z.unknown().optional();
// Strict, because mysql2 would ignore a misspelt key.
const sslSchema = z.strictObject({
  ...{ ca: anything, cert: anything, key: anything, pfx: anything, crl: anything, passphrase: anything },
  ...{ ciphers: anything, ecdhCurve: anything, sigalgs: anything, secureOptions: anything },
  ...{ minVersion: anything, maxVersion: anything },
  rejectUnauthorized: z.boolean().optional(),
  verifyIdentity: z.boolean().optional(),
});
const amazonProfile = 'Amazon RDS';

/** The options to connect with. If the target only prefers TLS, a second set without TLS is the fallback. */
export function connectionOptions(target: MysqlTarget): readonly [ConnectionOptions, ConnectionOptions?] {
  const { uri: givenUri, ...given } = typeof target === 'string' ? { uri: target } : target;
  const { url: uri, parameters: inUrl } = takeTlsParameters(givenUri ?? '');
  const entries = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  const others = Object.fromEntries(entries.filter(([name]) => !isTlsParameter(name)));
  const withoutTls: ConnectionOptions = { ...others, ...(uri && { uri }) };

  // mysql2 has two forms of `ssl` of its own: an object (JSON in a URL), and the name of a profile.
  const parameters = [...entries.filter(([name]) => isTlsParameter(name)), ...inUrl];
  const isOwnForm = ([name, value]: readonly [string, unknown]): boolean =>
    name === 'ssl' && (typeof value === 'object' || value === amazonProfile || String(value).startsWith('{'));
  const ownForm = parameters.find(isOwnForm)?.[1];
  const tls = tlsSettings(
    parameters.filter((parameter) => !isOwnForm(parameter)).map(([name, value]) => [name, String(value)]),
  );
  // The profile verifies the server against Amazon's authorities, and cannot be combined with other settings.
  if (
    ownForm === amazonProfile &&
    (!tls || (tls.mode !== 'verify-full' && Object.keys(tls.context).length === 0))
  )
    return [{ ...withoutTls, ssl: amazonProfile }];
  const own = ownForm === undefined ? undefined : ownOptions(ownForm);
  if (!tls || tls.mode === 'disable') return [own ? { ...withoutTls, ssl: own } : withoutTls];

  const ssl = {
    ...own,
    ...tls.context,
    rejectUnauthorized: tls.mode.startsWith('verify') || (own?.rejectUnauthorized ?? false),
    verifyIdentity: tls.mode === 'verify-full' || (own?.verifyIdentity ?? false),
  } as SslOptions;
  return tls.mode === 'prefer' && !own ? [{ ...withoutTls, ssl }, withoutTls] : [{ ...withoutTls, ssl }];
}

/** Turns on `verifyIdentity` by default. Without it, mysql2 accepts a public authority's certificate for any host. */
function ownOptions(given: unknown): SslOptions {
  const parsed = typeof given === 'string' ? fromJson(given) : given;
  const options = checkInput(sslSchema, parsed, 'The ssl of mysql()');
  const { verifyIdentity = options.rejectUnauthorized !== false && !options.ca } = options;
  const rejectUnauthorized = verifyIdentity || options.rejectUnauthorized !== false;
  return { ...options, rejectUnauthorized, verifyIdentity } as SslOptions;
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's error could quote a private key. The schema refuses the text instead.
    return text;
  }
}
