"""Events staged in MuJoCo, with textures, light and shadows, and filmed from several cameras."""
