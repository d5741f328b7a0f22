import { AsyncLocalStorage } from 'node:async_hooks';
import type { RunParameters } from './model/run.js';

const ambient = new AsyncLocalStorage<RunParameters>();

/** Gives these parameters to every run that `work` starts. It is for code that RED calls and cannot pass options to. */
export function withRunParameters<T>(parameters: RunParameters, work: () => T): T {
  return ambient.run(parameters, work);
}

/** A new run, with the parameters of the surrounding `withRunParameters`. */
export function addAmbientParameters<Run extends { readonly parameters?: RunParameters | undefined }>(
  run: Run,
): Run {
  const added = ambient.getStore();
  return added ? { ...run, parameters: { ...run.parameters, ...added } } : run;
}
