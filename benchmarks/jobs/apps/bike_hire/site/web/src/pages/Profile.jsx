import { useData } from "../api.js";

export default function Profile() {
  const { data: profile } = useData("/api/profile");
  return (
    <>
      <h1>Profile</h1>
      {profile && (
        <section className="card">
          <img className="avatar" src={profile.photo} alt="Portrait" width="96" height="96" />
          <h2>{profile.name}</h2>
        </section>
      )}
    </>
  );
}
