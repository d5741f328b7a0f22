import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, type Server } from './local-postgres.js';
import { findProgram, isAvailable, startLocalServer } from './local-server.js';

const influxd = findProgram('influxd');

export const hasInfluxdb = isAvailable('InfluxDB', influxd);

/** `httpSettings` are lines for the `[http]` section. */
export function startLocalInfluxdb(httpSettings: readonly string[] = []): Promise<Server> {
  return startLocalServer(async ({ folder, port }) => {
    const configuration = join(folder, 'influxdb.conf');
    writeFileSync(
      configuration,
      [
        'reporting-disabled = true',
        // Debian's build has this setting in place of the one above.
        'reporting-enabled = false',
        `bind-address = "127.0.0.1:${await freePort()}"`,
        `[meta]\ndir = "${folder}/meta"`,
        `[data]\ndir = "${folder}/data"\nwal-dir = "${folder}/wal"`,
        '[monitor]\nstore-enabled = false',
        `[http]\nbind-address = "127.0.0.1:${port}"`,
        ...httpSettings,
      ].join('\n'),
    );
    return { command: [influxd as string, '-config', configuration], url: `http://127.0.0.1:${port}` };
  });
}
