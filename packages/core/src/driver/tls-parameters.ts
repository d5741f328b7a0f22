import { readFileSync } from 'node:fs';
import type { ConnectionOptions, SecureContextOptions, SecureVersion } from 'node:tls';
import { RedError } from '../red-error.js';

/** As libpq names them, from the weakest to the strictest. */
const modes = ['disable', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
type TlsMode = (typeof modes)[number];

/** What the parameters of a URL ask of TLS. */
interface TlsSettings {
  readonly mode: TlsMode;
  /** Certificates and versions, as `node:tls` takes them. */
  readonly context: SecureContextOptions;
}

export type Parameter = readonly [name: string, value: string];

/** `on` verifies in full, as `ssl=true` does in most clients, unless another parameter says how much to verify. */
type Requirement = TlsMode | 'on' | 'unverified' | 'nothing';

/** Gives each of these values, which are separated by spaces, the same meaning. */
const meaning = (requirement: Requirement, values: string): Record<string, Requirement> =>
  Object.fromEntries(values.split(' ').map((value) => [value, requirement]));
const flag = (yes: Requirement, no: Requirement): Record<string, Requirement> => ({
  ...meaning(yes, 'true 1 yes on'),
  ...meaning(no, 'false 0 no off'),
});
const modeValues: Record<string, Requirement> = {
  ...flag('on', 'disable'),
  ...meaning('disable', 'disable disabled none'),
  ...meaning('prefer', 'allow prefer preferred'),
  ...meaning('require', 'require required skipverify noverify trust'),
  ...meaning('verify-ca', 'verifyca'),
  ...meaning('verify-full', 'verifyfull verifyidentity strict'),
};

/** The parameter names of libpq, the MySQL and MariaDB clients, JDBC, Prisma, and the drivers of Go, Python and .NET. */
const requirements: Record<string, Record<string, Requirement>> = {
  sslmode: modeValues,
  tlsmode: modeValues,
  ssl: modeValues,
  tls: modeValues,
  encrypt: modeValues,
  usessl: flag('require', 'disable'),
  usetls: flag('require', 'disable'),
  requiressl: flag('require', 'nothing'),
  ssldisabled: flag('disable', 'require'),
  sslaccept: { strict: 'verify-full', acceptinvalidcerts: 'unverified' },
  verifyservercertificate: flag('verify-ca', 'unverified'),
  sslverifycert: flag('verify-ca', 'unverified'),
  sslverifyservercert: flag('verify-full', 'unverified'),
  sslverifyidentity: flag('verify-full', 'nothing'),
  trustservercertificate: flag('unverified', 'verify-full'),
  rejectunauthorized: flag('verify-full', 'unverified'),
};
const files: Record<string, 'ca' | 'cert' | 'key' | 'crl' | 'pfx'> = {
  sslrootcert: 'ca',
  sslca: 'ca',
  serversslcert: 'ca',
  sslcert: 'cert',
  sslkey: 'key',
  sslcrl: 'crl',
  sslidentity: 'pfx',
};
const versions: readonly SecureVersion[] = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

const tlsName = /ssl|tls|cert|^encrypt$|^secure|verif|unauthorized|(?:key|trust)store/;
const joinedWrongly = /[?;,][\w-]*(?:ssl|tls)[\w-]*=/i;
const normalised = (text: string): string => text.toLowerCase().replace(/[-_. ]/g, '');
const entry = <T>(table: Record<string, T>, name: string): T | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** Whether a parameter is about TLS, in any letter case and with or without separators. */
export function isTlsParameter(name: string): boolean {
  return tlsName.test(normalised(name));
}

/**
 * Takes the TLS parameters out of a URL, except those that `leave` picks for the client to read itself. Clients
 * ignore the parameter names of other clients, and would connect in plain text.
 */
export function takeTlsParameters(
  url: string,
  leave: (name: string, value: string) => boolean = () => false,
): { readonly url: string; readonly parameters: readonly Parameter[] } {
  const start = url.indexOf('?');
  if (start < 0) return { url, parameters: [] };
  const parameters: Parameter[] = [];
  const others = url
    .slice(start + 1)
    .split('&')
    .filter((pair) => {
      const [[name, value] = ['', '']] = new URLSearchParams(pair);
      if (joinedWrongly.test(pair))
        throw urlError('A TLS parameter is not set apart by "&"', 'Correct the URL');
      if (!isTlsParameter(name) || leave(name, value)) return true;
      parameters.push([name, value]);
      return false;
    });
  return { url: url.slice(0, start) + (others.length > 0 ? `?${others.join('&')}` : ''), parameters };
}

/** Reads the files that are named. The strictest parameter wins, and an unknown name or value is an error. */
export function tlsSettings(parameters: readonly Parameter[]): TlsSettings | undefined {
  const asked = new Set<Requirement>();
  const context: SecureContextOptions = {};
  for (const [given, value] of parameters) {
    const name = normalised(given);
    const [values, file] = [entry(requirements, name), entry(files, name)];
    if (values) asked.add(entry(values, normalised(value)) ?? unknownValue(given));
    else if (file === 'ca' && value === 'system') asked.add('verify-full');
    else if (file) context[file] = readNamedFile(given, value);
    else if (name === 'sslpassword') context.passphrase = value;
    else if (name === 'sslminprotocolversion') context.minVersion = version(given, value);
    else if (name === 'sslmaxprotocolversion') context.maxVersion = version(given, value);
    else
      throw urlError(
        `The TLS parameter ${/^[\w.-]{1,60}$/.test(given) ? `"${given}" ` : ''}is not known`,
        'Use sslmode, sslrootcert, sslcert and sslkey in its place',
      );
  }
  // Prisma names the server's authority in sslcert. A client's certificate comes with a key.
  if (context.cert && !context.key) {
    if (context.cert.includes('PRIVATE KEY-----')) context.key = context.cert;
    else [context.ca, context.cert] = [context.ca ?? context.cert, undefined];
  }
  const mode = strictestMode(asked, context);
  return mode && { mode, context };
}

function strictestMode(asked: ReadonlySet<Requirement>, context: SecureContextOptions): TlsMode | undefined {
  const stated = modes.findLast((mode) => asked.has(mode));
  const hasContext = Object.keys(context).length > 0;
  if (stated === 'verify-full') return stated;
  // Any site can get a certificate from a public authority, so without a given authority the host name is checked too.
  if (stated === 'verify-ca') return context.ca ? stated : 'verify-full';
  if (stated !== 'require' && !asked.has('on')) {
    if (stated === 'disable') return stated;
    if (!hasContext && !asked.has('unverified')) return stated;
  }
  if (asked.has('unverified')) return 'require';
  if (asked.has('on') && stated !== 'require') return 'verify-full';
  return context.ca ? 'verify-ca' : 'require';
}

/** The options of `tls.connect` for these settings. */
export function tlsConnectOptions({ mode, context }: TlsSettings): ConnectionOptions {
  return {
    ...context,
    rejectUnauthorized: mode === 'verify-ca' || mode === 'verify-full',
    ...(mode === 'verify-ca' && { checkServerIdentity: () => undefined }),
  };
}

function readNamedFile(name: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as { code?: string };
    throw urlError(
      `The file "${path}" of ${name} cannot be read (${code})`,
      'Check its path and its permissions',
    );
  }
}

function version(name: string, value: string): SecureVersion {
  return versions.find((known) => normalised(known) === normalised(value)) ?? unknownValue(name);
}

function unknownValue(name: string): never {
  throw urlError(
    `The value of the TLS parameter "${name}" is not known`,
    `Correct it, or use sslmode with one of ${modes.join(', ')}`,
  );
}

export function urlError(problem: string, advice: string): RedError {
  return new RedError('INVALID_OPTIONS', `${problem}. No connection was made. ${advice}.`);
}
