import { constants, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';

/** Ignores errors: a process may end or close a file at any moment, and those of other users cannot be inspected. */
function ifVisible<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/**
 * Which of the files some process has open for writing, as far as Linux shows that. The calls are synchronous because
 * /proc is in memory: handing each call to a thread would take far longer than the call itself.
 */
export function openForWriting(paths: readonly string[]): Set<string> {
  const found = new Set<string>();
  if (process.platform !== 'linux' || paths.length === 0) return found;
  const given = new Map(paths.map((path) => [ifVisible(() => realpathSync.native(path)) ?? path, path]));
  const numbered = (folder: string): string[] =>
    (ifVisible(() => readdirSync(folder)) ?? []).filter((name) => /^\d+$/.test(name));
  for (const pid of numbered('/proc')) {
    for (const descriptor of numbered(`/proc/${pid}/fd`)) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      const path = given.get(ifVisible(() => readlinkSync(link)) ?? '');
      // The permissions of the link itself show whether the file was opened for writing.
      if (path && ifVisible(() => lstatSync(link).mode & constants.S_IWUSR)) found.add(path);
    }
  }
  return found;
}
