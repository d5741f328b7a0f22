import { concealedName, isConcealed } from '@red/surrogate-keys/internal';

/**
 * A file that is named after an erased person is on record under a digest. Gives a function that finds its name among
 * those in its folder, which are listed only if that is needed. Any other name comes back as it is.
 */
export function realNames(list: () => readonly string[]): (stored: string) => string {
  let byDigest: Map<string, string> | undefined;
  return (stored) => {
    if (!isConcealed(stored)) return stored;
    byDigest ??= new Map(list().map((name) => [concealedName(name), name]));
    return byDigest.get(stored) ?? stored;
  };
}
