import { takeTlsParameters, tlsConnectOptions, tlsSettings } from './tls-parameters.js';

/** A Postgres URL without its TLS parameters, and the `ssl` option of postgres.js that stands for them. */
export function postgresTls(given: string): {
  readonly url: string;
  readonly ssl?: false | 'prefer' | object;
} {
  const { url, parameters } = takeTlsParameters(given, (name) => name === 'sslnegotiation');
  if (parameters.length === 0) return { url };
  const { PGSSLMODE } = process.env;
  const useEnvironment = PGSSLMODE && !parameters.some(([name]) => /^ssl(?:mode)?$/.test(name));
  const tls = tlsSettings(useEnvironment ? [...parameters, ['sslmode', PGSSLMODE]] : parameters);
  if (!tls) return { url };
  return {
    url,
    ssl: tls.mode === 'disable' ? false : tls.mode === 'prefer' ? 'prefer' : tlsConnectOptions(tls),
  };
}
