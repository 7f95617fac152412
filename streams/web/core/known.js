// What the page has learnt from the worker.

export const known = {
  namespace: "flaneur",
  cities: [],
  /** A sample of ids. */
  users: [],
  /** The id that `user` was fetched for. */
  userId: null,
  /** Their visits, centres and opinions, or null if nothing is stored. */
  user: null,
  /** The time zone of the city on show. */
  zone: "UTC",
};

/** The user's last check-in in epoch milliseconds, or null. */
export function lastVisit() {
  const visit = known.user?.visits[0];
  return visit ? Date.parse(visit.timestamp) : null;
}
