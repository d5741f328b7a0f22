import { checkInput, isTlsParameter, takeTlsParameters, tlsSettings } from '@red/core/internal';
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { z } from 'zod';

/** A URL, or the connection options of mysql2. */
export type MysqlTarget = string | ConnectionOptions;

const anything = z.unknown().optional();
// mysql2 ignores a misspelt key.
const sslSchema = z.strictObject({
  ...{ ca: anything, cert: anything, key: anything, pfx: anything, crl: anything, passphrase: anything },
  ...{ ciphers: anything, ecdhCurve: anything, sigalgs: anything, secureOptions: anything },
  ...{ minVersion: anything, maxVersion: anything },
  rejectUnauthorized: z.boolean().optional(),
  verifyIdentity: z.boolean().optional(),
});
const amazonProfile = 'Amazon RDS';

/** The options to connect with. There is a second set, without TLS, where the target only prefers TLS. */
export function connectionOptions(target: MysqlTarget): readonly [ConnectionOptions, ConnectionOptions?] {
  const { uri: givenUri, ...given } = typeof target === 'string' ? { uri: target } : target;
  const { url: uri, parameters: inUrl } = takeTlsParameters(givenUri ?? '');
  const entries = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  const others = Object.fromEntries(entries.filter(([name]) => !isTlsParameter(name)));
  const withoutTls: ConnectionOptions = { ...others, ...(uri && { uri }) };

  // mysql2's own forms are an object, which a URL holds as JSON, and the name of a profile.
  const parameters = [...entries.filter(([name]) => isTlsParameter(name)), ...inUrl];
  const isOwnForm = ([name, value]: readonly [string, unknown]): boolean =>
    name === 'ssl' && (typeof value === 'object' || value === amazonProfile || String(value).startsWith('{'));
  const ownForm = parameters.find(isOwnForm)?.[1];
  const tls = tlsSettings(
    parameters.filter((parameter) => !isOwnForm(parameter)).map(([name, value]) => [name, String(value)]),
  );
  // The profile verifies the server against Amazon's authorities, and cannot be combined with more.
  if (ownForm === amazonProfile && (!tls || (tls.mode !== 'verify-full' && isEmpty(tls.context))))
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

function isEmpty(object: object): boolean {
  return Object.keys(object).length === 0;
}

/** Unless told otherwise, mysql2 accepts a public authority's certificate for any other site. */
function ownOptions(given: unknown): SslOptions {
  const options = checkInput(
    sslSchema,
    typeof given === 'string' ? fromJson(given) : given,
    'The ssl of mysql()',
  );
  const { verifyIdentity = options.rejectUnauthorized !== false && !options.ca } = options;
  return {
    ...options,
    rejectUnauthorized: verifyIdentity || options.rejectUnauthorized !== false,
    verifyIdentity,
  } as SslOptions;
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's error would quote a key. The check refuses the text instead.
    return text;
  }
}
