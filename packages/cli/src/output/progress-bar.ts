import type { LoadProgress } from '@red/historisation';
import { countOf } from './describe-values.js';
import type { Output } from './output.js';

const barWidth = 24;
const redrawMilliseconds = 100;

/** Returns a function that shows progress, on a terminal only. `share` is from 0 to 1, if it is known. */
export async function progressBar(output: Output): Promise<(text: string, share?: number) => void> {
  if (!output.hasStatusLine) return () => {};
  const { shortened } = await import('./shortened.js');
  let drawnAt = Number.NEGATIVE_INFINITY;
  return (text, share) => {
    if (share !== 1 && performance.now() - drawnAt < redrawMilliseconds) return;
    drawnAt = performance.now();
    const line = share === undefined ? text : `${bar(Math.min(share, 1))} ${text}`;
    output.showStatus(shortened(line, (output.io.stderr.columns || 80) - 1));
  };
}

function bar(share: number): string {
  const filled = '█'.repeat(Math.round(share * barWidth));
  return `${filled.padEnd(barWidth, '░')} ${String(Math.floor(share * 100)).padStart(3)}%`;
}

export async function loadProgressBar(output: Output): Promise<(progress: LoadProgress) => void> {
  const show = await progressBar(output);
  return ({ table, phase, records, bytes, totalBytes }) => {
    const share = phase === 'committing' ? 1 : totalBytes && bytes / totalBytes;
    show(`${phase} ${countOf(records, 'record')} for ${table}`, share);
  };
}
