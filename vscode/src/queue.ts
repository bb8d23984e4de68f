/** Returns a function that runs each job once those before it have ended, in whatever way. */
export function queue() {
  let last: Promise<unknown> = Promise.resolve();
  return <T>(job: () => T | PromiseLike<T>): Promise<T> => (last = last.then(job, job));
}
