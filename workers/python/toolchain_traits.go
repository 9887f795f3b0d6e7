package python

import "github.com/kalku/action/internal/language"

var toolchainTraits = language.Toolchain{
	InstallVariables: []string{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME", "pythonLocation", "Python_ROOT_DIR", "Python2_ROOT_DIR", "Python3_ROOT_DIR"},
	CacheVariables:   []string{"PIP_CACHE_DIR", "UV_CACHE_DIR", "UV_PYTHON_INSTALL_DIR"},
	Caches:           []string{"$XDG_CACHE_HOME/pip", "$XDG_CACHE_HOME/uv"},
	SystemPaths:      []string{"/etc/python3*"},
	Registries:       []string{"pypi.org", "files.pythonhosted.org"},
	OfflineEnv:       []string{"PIP_NO_INDEX=1", "UV_OFFLINE=1"},
}
