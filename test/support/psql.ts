import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { scratchFile } from './adapters.js';
import { postgresBinaries } from './local-postgres.js';

/** Runs a script as the manual says. Gives psql's exit code and what it has printed. */
export function runPsql(url, script, env = {}) {
  const binaries = postgresBinaries();
  const flags = ['-Xq', '-v', 'ON_ERROR_STOP=1', '-f', scratchFile('script.sql', script), url];
  return new Promise<{ code: unknown; output: string }>((resolve) => {
    const options = { env: { ...process.env, ...env }, timeout: 60_000 };
    execFile(binaries ? join(binaries, 'psql') : 'psql', flags, options, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, output: stdout + stderr }),
    );
  });
}
