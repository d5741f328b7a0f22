import type { TextSource } from '@red/core';

/** What a load tells a reader about its table. */
export type Expected = Parameters<TextSource['open']>[1];
