import { posix } from 'node:path';

/** `feed/stops.csv.gz` gives `stops`. */
export const entryStem = (path: string): string => posix.basename(path).replace(/\.[^.]+(?:\.gz)?$/i, '');
