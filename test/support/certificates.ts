import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unprivilegedUser } from './local-postgres.js';

/** A new authority, and certificates that it signs. `names` is a subjectAltName, such as `IP:127.0.0.1`. */
export function certificateAuthority() {
  const folder = mkdtempSync(join(tmpdir(), 'red-certificates-'));
  chmodSync(folder, 0o755);
  const make = (name: string, more: string[]) => {
    const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'.split(' ');
    execFileSync('openssl', [...request, '-subj', `/CN=${name}`, '-out', cert, '-keyout', key, ...more], {
      stdio: 'pipe',
    });
    // Postgres takes a key only from its own user.
    const user = unprivilegedUser();
    if (user) chownSync(key, user.uid, user.gid);
    return { cert, key };
  };
  const own = make('authority', []);
  return {
    ca: own.cert,
    sign: (name: string, names: string) =>
      make(name, [
        ...['-CA', own.cert, '-CAkey', own.key],
        ...['-addext', `subjectAltName=${names}`, '-addext', 'basicConstraints=CA:FALSE'],
      ]),
    remove: () => rmSync(folder, { recursive: true }),
  };
}
