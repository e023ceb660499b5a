// The options that the zoo's selects offer.

import { useEffect, useState } from "react";
import { fromServer } from "./form.jsx";

export const FRUITS = ["Apple", "Apricot", "Blood orange", "Cherry", "Orange", "Pear", "Plum"];
export const DEPOTS = Array.from({ length: 2000 }, (_, i) => `Depot ${i + 1}`);
export const CITIES = ["Bergen", "Berlin", "Bern", "Lima", "Lisbon", "London", "Oslo", "São Paulo"];
export const GROUPS = { Travel: ["Rail", "Taxi", "Other"], Office: ["Paper", "Other"] };

const node = (label, ...children) => ({ label, value: label, ...(children.length && { children }) });
export const PLACES = [
  node("Africa", node("Kenya", node("Mombasa"), node("Nairobi"))),
  node("Europe", node("France", node("Lyon"), node("Paris")), node("Norway", node("Bergen"), node("Oslo"))),
  node("South America", node("Peru", node("Cusco"), node("Lima"))),
];

export const labelled = (names) => names.map((label) => ({ label, value: label }));

export const searchCities = (typed) =>
  fromServer(typed ? CITIES.filter((city) => city.toLowerCase().includes(typed.toLowerCase())) : []);

/** The cities that match, fetched once the typing has paused. */
export function useCities(typed) {
  const [cities, setCities] = useState([]);
  useEffect(() => {
    const timer = setTimeout(() => searchCities(typed).then(setCities), 300);
    return () => clearTimeout(timer);
  }, [typed]);
  return cities;
}
