import {
  type Parameter,
  takeTlsParameters,
  tlsConnectOptions,
  tlsSettings,
  urlError,
} from './tls-parameters.js';

type SslOption = { readonly ssl?: false | 'prefer' | object };

/** Settings of libpq, Prisma and hosting services that mean nothing to this client. It always speaks UTF8. */
const ignored = new Set([
  'client_encoding',
  'fallback_application_name',
  'gssdelegation',
  'gsslib',
  'keepalives_count',
  'keepalives_interval',
  'krbsrvname',
  'load_balance_hosts',
  'max_connection_lifetime',
  'max_idle_connection_lifetime',
  'pool_timeout',
  'socket_timeout',
  'sslcompression',
  'statement_cache_size',
  'supa',
  'tcp_user_timeout',
  'uselibpqcompat',
]);

/** Ignoring one of these could lead to another server, or to a less protected one. */
const unsupported = new Set(['hostaddr', 'passfile', 'requirepeer', 'service']);

/**
 * Translates the parameters of other clients. postgres.js sends the server whatever it does not know as a setting,
 * and the server refuses the connection.
 */
export function readPostgresUrl(given: string): { readonly url: string; readonly options: SslOption } {
  const leave = (name: string): boolean => name === 'sslnegotiation' || ignored.has(name);
  const { url, parameters } = takeTlsParameters(given, leave);
  const query = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
  const translated = new URLSearchParams(
    [...query].flatMap(([name, value]) => translate(name, value, query)),
  ).toString();
  return { url: url.replace(/\?.*/s, () => translated && `?${translated}`), options: tlsOptions(parameters) };
}

function translate(name: string, value: string, query: URLSearchParams): [string, string][] {
  const subject = `The URL's parameter "${name}"`;
  if (unsupported.has(name) || (name === 'gssencmode' && value === 'require'))
    throw urlError(`${subject} is not supported`, 'Give the host, the login and sslmode in the URL itself');
  const throughPooler = query.get('pgbouncer') === 'true';
  switch (name) {
    case 'pgbouncer':
      return throughPooler ? [['prepare', 'false']] : [];
    case 'schema':
      // PgBouncer refuses a client that sets its search path.
      if (throughPooler || value === 'public' || value === '') return [];
      return [['search_path', `"${value.replaceAll('"', '""')}"`]];
    case 'connection_limit':
    case 'max':
      if (!/^[1-9]\d*$/.test(value))
        throw urlError(`${subject} is no size of a pool`, 'Give a whole number from 1');
      return [['max', value]];
    case 'keepalives':
      return value === '0' ? [['keep_alive', '0']] : [];
    case 'keepalives_idle':
      return query.get('keepalives') === '0' || value === '0' ? [] : [['keep_alive', value]];
    case 'gssencmode':
      return [];
    default:
      return ignored.has(name) ? [] : [[name, value]];
  }
}

function tlsOptions(parameters: readonly Parameter[]): SslOption {
  if (parameters.length === 0) return {};
  const { PGSSLMODE } = process.env;
  const useEnvironment = PGSSLMODE && !parameters.some(([name]) => /^ssl(?:mode)?$/.test(name));
  const tls = tlsSettings(useEnvironment ? [...parameters, ['sslmode', PGSSLMODE]] : parameters);
  if (!tls) return {};
  return { ssl: tls.mode === 'disable' ? false : tls.mode === 'prefer' ? 'prefer' : tlsConnectOptions(tls) };
}
