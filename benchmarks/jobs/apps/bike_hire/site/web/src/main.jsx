import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, NavLink, Route, Routes } from "react-router";
import Bikes from "./pages/Bikes.jsx";
import Book from "./pages/Book.jsx";
import Events from "./pages/Events.jsx";
import Help from "./pages/Help.jsx";
import Home from "./pages/Home.jsx";
import Inbox from "./pages/Inbox.jsx";
import Invoices from "./pages/Invoices.jsx";
import Live from "./pages/Live.jsx";
import Nearby from "./pages/Nearby.jsx";
import Plans from "./pages/Plans.jsx";
import Profile from "./pages/Profile.jsx";
import Report from "./pages/Report.jsx";
import Reservations from "./pages/Reservations.jsx";
import Rides from "./pages/Rides.jsx";
import Wallet from "./pages/Wallet.jsx";
import "./styles.css";

const pages = Object.entries({
  Book,
  Nearby,
  Live,
  Bikes,
  Plans,
  Events,
  Rides,
  Reservations,
  Wallet,
  Invoices,
  Inbox,
  Profile,
  Report,
  Help,
});

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <header>
      <Link to="/" className="brand">
        Spoke
      </Link>
      <nav>
        {pages.map(([name]) => (
          <NavLink key={name} to={`/${name.toLowerCase()}`}>
            {name}
          </NavLink>
        ))}
      </nav>
    </header>
    <main>
      <Routes>
        <Route index element={<Home />} />
        {pages.map(([name, Page]) => (
          <Route key={name} path={name.toLowerCase()} element={<Page />} />
        ))}
      </Routes>
    </main>
  </BrowserRouter>,
);
